"""The files that uneven writes: predictions, splits and work lists."""
