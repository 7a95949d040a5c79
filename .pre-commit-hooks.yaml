- id: tf2migrate
  name: tf2migrate check
  description: Reports TensorFlow 1 idioms, and code that loses a gradient or an update.
  entry: tf2migrate check
  language: python
  # pre-commit passes these to pip. They leave out TensorFlow, which `check` never imports.
  additional_dependencies: ["--no-deps", "--requirement=tools/check-requirements.txt"]
  types_or: [python, jupyter]
  # A program spans files, so the hook takes a folder, not the files in the commit.
  pass_filenames: false
  args: ["."]
