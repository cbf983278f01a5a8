"""Where the raw files come from: folders and Hub datasets."""
