"""What the votes say, with no encoder: agreement, disputed items and annotators."""
