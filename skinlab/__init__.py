"""Classify skin lesions from dermoscopic images and patient metadata. Not a medical device."""
