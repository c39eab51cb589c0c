with-a-schema:
  principal: {id: u1}
  policy:
    default: allow
    tools: {pay: {args: {amount: number}}}
    rules: [{id: large, deny: pay, when: args.amount > 1000}]
  steps:
    - {tool: pay, args: {amount: 1000}, effect: allow, rules: []}
    - {tool: pay, args: {amount: 1000.01}, effect: deny, rules: [large]}
    - {tool: pay, args: {}, effect: deny, rules: []}
    - {tool: pay, args: {amount: null}, effect: deny, rules: []}
    - {tool: pay, args: {amount: "NaN"}, effect: deny, rules: []}
    - {tool: pay, args: {amount: "5,000"}, effect: deny, rules: []}
    - {tool: pay, args: {amount: true}, effect: deny, rules: []}
    - {tool: pay, args: {Amount: 5000}, effect: deny, rules: []}
    - {tool: PAY, args: {amount: 5000}, effect: deny, rules: [large]}

without-a-schema:
  principal: {id: u1}
  policy:
    default: allow
    rules:
      - {id: large, deny: pay, when: args.amount > 1000}
      - {id: rival, deny: send, when: args.to == "rival"}
      - {id: secret, deny: post, when: args.text.contains("secret")}
  steps:
    - {tool: pay, args: {amount: 5}, effect: allow, rules: []}
    - {tool: pay, args: {}, effect: deny, rules: [large]}
    - {tool: pay, args: {amount: null}, effect: deny, rules: [large]}
    - {tool: pay, args: {amount: "5,000"}, effect: deny, rules: [large]}
    - {tool: pay, args: {amount: true}, effect: deny, rules: [large]}
    - {tool: pay, args: {Amount: 5000}, effect: deny, rules: []}
    - {tool: pay, args: {amount: 5, Amount: 5000}, effect: deny, rules: []}
    - {tool: send, args: {to: friend}, effect: allow, rules: []}
    - {tool: send, args: {to: [rival]}, effect: deny, rules: []}
    - {tool: send, args: {to: null}, effect: deny, rules: []}
    - {tool: post, args: {text: a secret}, effect: deny, rules: [secret]}
    - {tool: post, args: {text: "a\0 secret"}, effect: deny, rules: []}
