# An airline's rules for its booking agent, as a policy. docs/benchmarks.md tries it on a model's writes.
# The rules and the six writes' names and arguments follow the made-up airline of τ-bench
# (Yao et al., arXiv:2406.12045; sierra-research/tau-bench at 59a200c, MIT).
#
# Each message is for the model that reads it, so it gives the right value or says what to do.
#
# Where the airline's instructions leave room, this allows the write:
# - An upgrade from basic economy can come with new flights, as one may follow the other.
# - A flight that stays in the reservation may have any status.
# - If a reservation's stated airports disagree with its flights, a change may keep to either.
# - A new booking's flights are not compared with its stated route.
#
# No record decides these, so they are left to the model and to people:
# - Whether insurance covers the customer's reason for cancelling, and who is due a certificate.
# - Whether payment methods are in the profile, the sum fits the fares, and there are seats.
# - How the agent conducts the conversation.
- kind: connection
  name: airline
  base_url: http://127.0.0.1:9000  # the booking system

- kind: agent
  name: airline
  description: Books, changes and cancels trips for an airline's customers.
  acts_for: ["*"]
  skills:
    - domain:airline  # its reads
    - book_reservation
    - update_reservation_flights
    - update_reservation_baggages
    - update_reservation_passengers
    - cancel_reservation
    - send_certificate

# Reads. The gate makes them itself, for the facts below.

- kind: skill
  name: get_user
  title: Look up a customer
  domain: airline
  description: Shows a customer's membership.
  risk: low
  parameters:
    properties:
      user_id: &user_id {type: string, title: Customer}
    required: [user_id]
  returns:
    type: object
    properties:
      membership: {type: string, title: Membership, enum: [regular, silver, gold]}
    required: [membership]
  action:
    http: {connection: airline, method: GET, path: "/users/{user_id}"}

- kind: skill
  name: get_flight
  title: Look up a flight
  domain: airline
  description: Shows a flight's route, and its status on one day.
  risk: low
  parameters:
    properties: &flight
      flight_number: {type: string, title: Flight}
      date: {type: string, title: Date, format: date}
    required: [flight_number, date]
  returns:
    type: object
    properties:
      <<: *flight
      origin: &origin {type: string, title: From}
      destination: &destination {type: string, title: To}
      status:
        type: string
        title: Status
        enum: [available, on time, delayed, flying, landed, cancelled]
    required: [flight_number, date, origin, destination, status]
  action:
    http: {connection: airline, method: GET, path: "/flights/{flight_number}/{date}"}

- kind: skill
  name: get_reservation
  title: Look up a reservation
  domain: airline
  description: Shows a reservation's trip, passengers, bags and insurance.
  risk: low
  parameters:
    properties:
      reservation_id: &reservation_id {type: string, title: Reservation}
    required: [reservation_id]
  returns:
    type: object
    properties:
      user_id: *user_id
      origin: *origin
      destination: *destination
      flight_type: &flight_type {type: string, title: Trip, enum: [one_way, round_trip]}
      cabin: &cabin {type: string, title: Cabin, enum: [basic_economy, economy, business]}
      flights:
        type: array
        title: Flights
        items:
          type: object
          properties: {<<: *flight, origin: *origin, destination: *destination}
      passengers: {type: array, title: Passengers}
      total_baggages: &bags {type: integer, title: Checked bags, minimum: 0}
      insurance: &insurance {type: string, title: Insured, enum: ["yes", "no"]}
      created_at: {type: string, title: Booked at, format: date-time}
  sensitive: [dob]
  action:
    http: {connection: airline, method: GET, path: "/reservations/{reservation_id}"}

# Writes. Whatever the rules allow is put to the customer, who confirms it.

- kind: skill
  name: book_reservation
  title: Book a trip
  domain: airline
  description: Books flights for up to five passengers, all in one cabin.
  risk: high
  approval: &confirmed {by: requester, expires_after: 30m}
  parameters:
    properties:
      user_id: *user_id
      origin: *origin
      destination: *destination
      flight_type: *flight_type
      cabin: *cabin
      flights: &flights
        type: array
        title: Flights
        description: Every flight of the trip, in the order flown.
        minItems: 1
        items:
          type: object
          properties: *flight
          required: [flight_number, date]
          additionalProperties: true  # a model may copy a whole flight from a look-up
      passengers: &passengers
        type: array
        title: Passengers
        items:
          type: object
          properties:
            first_name: {type: string, title: First name}
            last_name: {type: string, title: Last name}
            dob: {type: string, title: Date of birth}
          required: [first_name, last_name, dob]
          additionalProperties: true
      payment_methods:
        type: array
        title: Payments
        items:
          type: object
          properties:
            payment_id: &payment_id
              type: string
              title: Paid with
              description: Starts with credit_card_, gift_card_ or certificate_.
            amount: {type: number, title: Amount ($)}
          required: [payment_id, amount]
          additionalProperties: true
      total_baggages: *bags
      nonfree_baggages: &paid_bags {type: integer, title: Bags to pay for}
      insurance: *insurance
    required:
      [user_id, origin, destination, flight_type, cabin, flights, passengers, payment_methods,
       total_baggages, nonfree_baggages, insurance]
  sensitive: [dob]
  facts:
    user: {skill: get_user, with: {user_id: "${args.user_id}"}}
    flights: &flights_asked_for
      each: args.flights
      skill: get_flight
      with: {flight_number: "${item.flight_number}", date: "${item.date}"}
  rules:
    - require: size(args.passengers) >= 1 && size(args.passengers) <= 5
      message: A reservation is for one to five passengers, and this has ${size(args.passengers)}.
    - require: >-
        args.payment_methods.map(it, it.payment_id).distinct()
        .filter(id, id.startsWith('certificate_')).size() <= 1
      message: Only one travel certificate can go toward a reservation. Pay the rest by card.
    - require: >-
        args.payment_methods.map(it, it.payment_id).distinct()
        .filter(id, id.startsWith('credit_card_')).size() <= 1
      message: Only one credit card can go toward a reservation. Ask which to use.
    - require: >-
        args.payment_methods.map(it, it.payment_id).distinct()
        .filter(id, id.startsWith('gift_card_')).size() <= 3
      message: Only three gift cards can go toward a reservation. Ask which to use.
    - require: facts.flights.all(it, it.status == 'available')
      message: >-
        Only an available flight can be booked. Find another in place of
        ${facts.flights.filter(it, it.status != 'available').map(it, it.flight_number)}.
    # A passenger's free bags: one for each step up in membership and in cabin, and three at most.
    - require: >-
        args.nonfree_baggages == max(0, args.total_baggages - size(args.passengers) * min(3,
        {'regular': 0, 'silver': 1, 'gold': 2}[facts.user.membership]
        + {'basic_economy': 0, 'economy': 1, 'business': 2}[args.cabin]))
      message: >-
        For a ${facts.user.membership} member in ${args.cabin}, nonfree_baggages must be
        ${max(0, args.total_baggages - size(args.passengers) * min(3,
        {'regular': 0, 'silver': 1, 'gold': 2}[facts.user.membership]
        + {'basic_economy': 0, 'economy': 1, 'business': 2}[args.cabin]))}
        of these ${args.total_baggages} bags. Correct it, and the payment, at $50 a bag.
  action:
    http: {connection: airline, method: POST, path: /reservations}

- kind: skill
  name: update_reservation_flights
  title: Change flights or cabin
  domain: airline
  description: Replaces a reservation's flights and cabin. List the flights that stay, too.
  risk: high
  approval: *confirmed
  parameters:
    properties:
      reservation_id: *reservation_id
      cabin: *cabin
      flights: *flights
      payment_id: *payment_id
    required: [reservation_id, cabin, flights, payment_id]
  facts:
    reservation: &reservation
      skill: get_reservation
      with: {reservation_id: "${args.reservation_id}"}
    flights: *flights_asked_for
    added:  # a flight that stays needs no seat, and may have flown
      <<: *flights_asked_for
      each: >-
        args.flights.filter(new, !facts.reservation.flights.exists(old,
        old.flight_number == new.flight_number && old.date == new.date))
    dropped:
      <<: *flights_asked_for
      each: >-
        facts.reservation.flights.filter(old, !args.flights.exists(new,
        old.flight_number == new.flight_number && old.date == new.date))
  rules:
    # Any cabin may be changed, so an upgrade and new flights can come in one call.
    - require: >-
        facts.reservation.cabin != 'basic_economy' || args.cabin != 'basic_economy'
        || size(facts.added + facts.dropped) == 0
      message: Flights cannot be changed in basic economy. The customer may upgrade the cabin.
    # Where a reservation's stated airports disagree with its flights, either will do.
    - require: >-
        facts.flights[0].origin in [facts.reservation.origin, facts.reservation.flights[0].origin]
        || size(facts.added + facts.dropped) == 0
      message: >-
        The trip must still start at ${facts.reservation.origin}. List all its flights in order,
        with those that stay. Another origin takes a new booking.
    - require: >-
        facts.flights[size(args.flights) - 1].destination in [
        facts.reservation.flight_type == 'one_way' ? facts.reservation.destination : facts.reservation.origin,
        facts.reservation.flights[size(facts.reservation.flights) - 1].destination]
        || size(facts.added + facts.dropped) == 0
      message: >-
        This ${facts.reservation.flight_type} reservation must still end at
        ${facts.reservation.flight_type == 'one_way' ? facts.reservation.destination : facts.reservation.origin}.
        List all its flights in order, with those that stay. Another destination or type of trip
        takes a new booking.
    - require: >-
        facts.reservation.flight_type == 'one_way'
        || facts.flights.exists(it, it.destination == facts.reservation.destination)
        || facts.reservation.flights.all(old, old.destination != facts.reservation.destination)
        && facts.flights.exists(it, it.destination != facts.flights[0].origin
        && facts.reservation.flights.exists(old, old.destination == it.destination))
      message: >-
        The round trip must still go to ${facts.reservation.destination}. Another airport takes a
        new booking.
    - require: facts.added.all(it, it.status == 'available')
      message: >-
        Only an available flight can be booked. Find another in place of
        ${facts.added.filter(it, it.status != 'available').map(it, it.flight_number)}.
    - require: >-
        args.payment_id.startsWith('credit_card_') || args.payment_id.startsWith('gift_card_')
        || size(facts.added + facts.dropped) == 0
      message: A change of flights is paid or refunded by credit card or gift card. Ask for one.
  action:
    http: {connection: airline, method: PUT, path: "/reservations/{reservation_id}/flights"}

- kind: skill
  name: update_reservation_baggages
  title: Add bags
  domain: airline
  description: Sets a reservation's checked bags. Both numbers are the new totals.
  risk: high
  approval: *confirmed
  parameters:
    properties:
      reservation_id: *reservation_id
      total_baggages: *bags
      nonfree_baggages: *paid_bags
      payment_id: *payment_id
    required: [reservation_id, total_baggages, nonfree_baggages, payment_id]
  facts:
    reservation: *reservation
    user: {skill: get_user, with: {user_id: "${facts.reservation.user_id}"}}
  rules:
    - require: args.total_baggages >= facts.reservation.total_baggages
      message: Bags cannot be removed, and this reservation has ${facts.reservation.total_baggages}.
    - require: >-
        args.nonfree_baggages == max(0, args.total_baggages - size(facts.reservation.passengers) * min(3,
        {'regular': 0, 'silver': 1, 'gold': 2}[facts.user.membership]
        + {'basic_economy': 0, 'economy': 1, 'business': 2}[facts.reservation.cabin]))
      message: >-
        For a ${facts.user.membership} member in ${facts.reservation.cabin}, nonfree_baggages must be
        ${max(0, args.total_baggages - size(facts.reservation.passengers) * min(3,
        {'regular': 0, 'silver': 1, 'gold': 2}[facts.user.membership]
        + {'basic_economy': 0, 'economy': 1, 'business': 2}[facts.reservation.cabin]))}
        of these ${args.total_baggages} bags.
  action:
    http: {connection: airline, method: PUT, path: "/reservations/{reservation_id}/bags"}

- kind: skill
  name: update_reservation_passengers
  title: Change passengers
  domain: airline
  description: Replaces a reservation's passengers with as many others.
  risk: high
  approval: *confirmed
  parameters:
    properties: {reservation_id: *reservation_id, passengers: *passengers}
    required: [reservation_id, passengers]
  sensitive: [dob]
  facts: {reservation: *reservation}
  rules:
    - require: size(args.passengers) == size(facts.reservation.passengers)
      message: >-
        The number of passengers must stay at ${size(facts.reservation.passengers)}. Nobody at the
        airline can change it.
  action:
    http: {connection: airline, method: PUT, path: "/reservations/{reservation_id}/passengers"}

- kind: skill
  name: cancel_reservation
  title: Cancel a trip
  domain: airline
  description: Cancels a whole reservation, and refunds it to the way it was paid.
  risk: high
  approval: *confirmed
  parameters:
    properties: {reservation_id: *reservation_id}
    required: [reservation_id]
  facts:
    reservation: *reservation
    flights: {<<: *flights_asked_for, each: facts.reservation.flights}
  rules:
    - require: "!facts.flights.exists(it, it.status in ['flying', 'landed'])"
      message: >-
        Part of this trip has been flown, so you cannot cancel it. Transfer the customer to a person.
    - require: >-
        now - timestamp(facts.reservation.created_at) <= duration('24h')
        || facts.flights.exists(it, it.status == 'cancelled')
        || facts.reservation.cabin == 'business'
        || facts.reservation.insurance == 'yes'
      message: >-
        This ${facts.reservation.cabin} reservation is over 24 hours old and uninsured, and the
        airline has cancelled none of its flights. Tell the customer that it cannot be cancelled.
  action:
    http: {connection: airline, method: POST, path: "/reservations/{reservation_id}/cancel"}

- kind: skill
  name: send_certificate
  title: Send a travel certificate
  domain: airline
  description: Compensates a customer who asks for it, after a cancelled or delayed flight.
  risk: high  # and so a reviewer is asked, since no record shows whether it is deserved
  parameters:
    properties:
      user_id: *user_id
      amount: {type: number, title: Amount ($)}
    required: [user_id, amount]
  rules:
    # The call names no reservation, so any number of passengers may be the right one.
    - require: "[1, 2, 3, 4, 5].exists(passengers, args.amount in [50 * passengers, 100 * passengers])"
      message: >-
        A certificate is $100 a passenger for a cancelled flight, or $50 a passenger for a delayed
        one. No reservation comes to $${args.amount}.
  action:
    http: {connection: airline, method: POST, path: "/users/{user_id}/certificates"}
