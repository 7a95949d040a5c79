- id: tf2migrate
  name: tf2migrate check
  description: Reports TensorFlow 1 idioms, and code that loses a gradient or an update.
  entry: tf2migrate check
  language: python
  types_or: [python, jupyter]
  # A program spans files, so the hook takes a folder, not the files in the commit.
  pass_filenames: false
  args: ["."]
