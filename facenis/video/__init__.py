"""People before a camera: from frames to one answer for each visit."""
