# What the workflow needs here, and JS7's files have no place to say.
allow: {}
jobs:
  file:
    allow: {write: [in, out]}
    workdir: out
