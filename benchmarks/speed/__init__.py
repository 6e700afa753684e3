"""Time every public call, on small and large inputs."""
