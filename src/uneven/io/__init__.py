"""From files and data frames to `Annotations`, and back."""
