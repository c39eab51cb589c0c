# The parts of tau-bench's airline policy (sierra-research/tau-bench, MIT) that rules can express.
version: 1
default: allow

rules:
  - id: one-certificate
    deny: [book_reservation]
    when: size(args.payment_methods.filter(p, p.payment_id.startsWith("certificate"))) > 1
    reason: A reservation takes at most one travel certificate.

  - id: one-credit-card
    deny: [book_reservation]
    when: size(args.payment_methods.filter(p, p.payment_id.startsWith("credit_card"))) > 1
    reason: A reservation takes at most one credit card.

  - id: three-gift-cards
    deny: [book_reservation]
    when: size(args.payment_methods.filter(p, p.payment_id.startsWith("gift_card"))) > 3
    reason: A reservation takes at most three gift cards.

  - id: five-passengers
    deny: [book_reservation]
    when: size(args.passengers) > 5
    reason: A reservation holds at most five passengers.

  - id: payment-in-profile
    deny: [book_reservation]
    after:
      tool: get_user_details
      same: [user_id]
      when: >-
        earlier.ok &&
        args.payment_methods.exists(p, !(p.payment_id in earlier.result.payment_methods))
    reason: Every payment method must already be in the user's profile.

  - id: free-bags
    deny: [book_reservation]
    after:
      tool: get_user_details
      same: [user_id]
      when: >-
        earlier.ok && args.total_baggages - args.nonfree_baggages > size(args.passengers) * {
          "regular": {"basic_economy": 0, "economy": 1, "business": 2},
          "silver": {"basic_economy": 1, "economy": 2, "business": 3},
          "gold": {"basic_economy": 2, "economy": 3, "business": 3}
        }[earlier.result.membership][args.cabin]
    reason: Bags beyond the allowance for the membership and cabin must be paid for.

  - id: certificate-amount
    deny: [send_certificate]
    when: "!(args.amount in [50, 100, 150, 200, 250, 300, 400, 500])"
    reason: Compensation is $50 or $100 for each of at most five passengers.

  - id: no-certificate-for-changes
    deny: [update_reservation_flights]
    when: args.payment_id.startsWith("certificate")
    reason: A change of flights is paid by gift card or credit card.

  - id: basic-economy-flights
    deny: [update_reservation_flights]
    when: args.cabin == "basic_economy"
    after:
      tool: get_reservation_details
      same: [reservation_id]
      when: >-
        earlier.ok && earlier.result.cabin == "basic_economy" &&
        args.flights.exists(new, !earlier.result.flights.exists(old,
          old.flight_number == new.flight_number && old.date == new.date))
    reason: The flights of a basic economy reservation cannot be changed.

  - id: bags-only-added
    deny: [update_reservation_baggages]
    after:
      tool: get_reservation_details
      same: [reservation_id]
      when: earlier.ok && args.total_baggages < earlier.result.total_baggages
    reason: Checked bags can be added but not removed.

  - id: same-party-size
    deny: [update_reservation_passengers]
    after:
      tool: get_reservation_details
      same: [reservation_id]
      when: earlier.ok && size(args.passengers) != size(earlier.result.passengers)
    reason: The number of passengers cannot change.

  - id: look-before-cancelling
    deny: [cancel_reservation]
    unless_after: {tool: get_reservation_details, same: [reservation_id]}
    reason: Whether a reservation may be cancelled must be checked first.

tests:
  - name: two certificates
    call:
      book_reservation:
        user_id: noor_1
        passengers: [{first_name: Noor}]
        payment_methods: [{payment_id: certificate_1}, {payment_id: certificate_2}]
    expect: {effect: deny, rules: [one-certificate]}
  - name: a bag is taken away
    history:
      - {call: {get_reservation_details: {reservation_id: R1}}, result: {total_baggages: 2}}
    call: {update_reservation_baggages: {reservation_id: R1, total_baggages: 1}}
    expect: {effect: deny, rules: [bags-only-added]}
