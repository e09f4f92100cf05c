"""Input from other rooms and speakers: speech enhancement, and out-of-domain detection."""
