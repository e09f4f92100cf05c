"""Other rooms and microphones: imitating them, undoing them, and telling when that fails."""
