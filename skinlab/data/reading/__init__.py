"""From a folder of images and tables to a checked cohort."""
