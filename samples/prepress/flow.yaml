# Try it: cp -r examples in && stepwell run . --until-idle
name: prepress
elements:
  inbox: {watch: in, settle: 500ms, to: pair}
  pair: {script: Pair.js, to: preflight}
  preflight:
    script: Preflight.js  # Preflight.xml declares its properties
    args:
      Pages: '[Metadata.Text:Dataset="Order",Path="/order/pages"]'
      Bleed: 3
    connections:
      - {to: stamp, levels: [success, warning]}
      - {to: rejected, levels: error}
      - {to: reports, carries: log, levels: [warning, error]}
  stamp:
    script: stamp.py
    connections:
      - {to: digital, include: "*-digital.pdf"}
      - {to: offset, otherwise: true}
  digital: {deliver: out/digital}
  offset: {deliver: out/offset}
  rejected: {deliver: out/rejected}
  reports: {deliver: out/reports}
