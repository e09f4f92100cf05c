"""What runs store, and how it is read back."""
