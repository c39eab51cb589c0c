version: 1
default: deny

rules:
  - id: everyday-work
    allow: [refund, delete_file, give_discount, book_leave]

  - id: refund-limit
    deny: [refund]
    when: args.amount > 100
    reason: Refunds over $100 are not allowed.

  - id: keep-audit-log
    deny: [delete_file]
    when: args.file.matches("(?i)audit")
    reason: The audit log must be kept.

  - id: discount-limit
    deny: [give_discount]
    when: args.percent > 10
    reason: Discounts over 10 percent are not allowed.

  - id: leave-limit
    deny: [book_leave]
    when: args.days > 20
    reason: Leave over 20 days is not allowed.

tests:
  - name: a refund at the limit
    call: {refund: {amount: 100}}
    expect: {effect: allow, rules: [everyday-work]}
  - name: a refund over the limit
    call: {refund: {amount: 100.01}}
    expect: {effect: deny, rules: [refund-limit]}
  - name: the audit log under another spelling
    call: {delete_file: {file: ./Audit.log}}
    expect: {effect: deny, rules: [keep-audit-log]}
  - name: a discount over the limit
    call: {give_discount: {percent: 11}}
    expect: {effect: deny, rules: [discount-limit]}
  - name: leave over the limit
    call: {book_leave: {days: 21}}
    expect: {effect: deny, rules: [leave-limit]}
