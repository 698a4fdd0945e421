"""From a cohort to its training, validation and test splits."""
