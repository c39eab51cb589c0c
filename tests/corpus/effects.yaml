precedence:
  principal: {id: u1, role: clerk}
  policy:
    rules:
      - {id: large, ask: [pay, wire], when: args.amount > 100}
      - {id: huge, deny: pay, when: args.amount > 1000}
      - {id: clerks, allow: [pay, "read_*"], when: principal.role == "clerk"}
      - {id: admins, allow: "*", when: principal.role == "admin"}
      - {id: small, allow: pay, when: args.amount / 2 < 5}
  steps:
    - {tool: read_file, args: {}, effect: allow, rules: [clerks]}
    - {tool: pay, args: {amount: 9}, effect: allow, rules: [clerks, small]}
    - {tool: pay, args: {amount: 100}, effect: allow, rules: [clerks]}
    - {tool: pay, args: {amount: 100.5}, effect: ask, rules: [large]}
    - {tool: pay, args: {amount: 5000}, effect: deny, rules: [huge]}
    - {tool: wire, args: {amount: 500}, effect: deny, rules: []}   # an ask never widens access
    - {tool: erase, args: {}, effect: deny, rules: []}

letter-case:
  principal: {id: u1}
  policy:
    default: allow
    rules:
      - {id: never, deny: [erase, "drop_*"]}
      - {id: by-name, deny: "*", when: tool == "wipe"}
  steps:
    - {tool: read, args: {}, effect: allow, rules: []}
    - {tool: erase, args: {}, effect: deny, rules: [never]}
    - {tool: ERASE, args: {}, effect: deny, rules: [never]}
    - {tool: Drop_Table, args: {}, effect: deny, rules: [never]}
    - {tool: Wipe, args: {}, effect: deny, rules: [by-name]}
