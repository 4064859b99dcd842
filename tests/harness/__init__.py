"""What the end-to-end and GPU tests share."""
