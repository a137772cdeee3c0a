"""The user's files: photos, folders, rosters and outputs."""
