"""What is minimised: the variables, the function and the constraints."""
