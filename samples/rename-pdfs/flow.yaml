# Try it: cp -r examples in && stepwell run . --until-idle
elements:
  inbox: {watch: in, pattern: ["*.pdf", "*.xml"], to: rename}
  rename:
    script: rename.py
    args: {patience: 3600}  # seconds
    to: {success: press, ticket: archive, error: rejected}
  press: {deliver: press}
  archive: {deliver: archive}
  rejected: {deliver: rejected}
