# yaml-language-server: $schema=flow.schema.json
elements:
  inbox: {watch: in, to: count}
  count:
    script: SCRIPT
    args: {least: 3}
    to: {success: outbox, error: rejected}
  outbox: {deliver: out}
  rejected: {deliver: rejected}
