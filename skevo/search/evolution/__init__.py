"""One population's generations: selection, breeding and the evaluation of offspring."""
