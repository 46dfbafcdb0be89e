# What a new skill can start from. The author adds the name and the connection.
look_up:
  title: Look up an order
  description: Shows one order's details. Changes nothing.
  use_when: The user asks about one named order.
  avoid_when: The user wants to change or cancel the order.
  risk: low
  parameters:
    type: object
    properties:
      order_id: {type: string, title: Order number}
    required: [order_id]
  action:
    http: {method: GET, path: "/orders/{order_id}"}
  samples:
    - {user_input: "Where is order A-1001?", params: {order_id: A-1001}}
    - {user_input: Show me order A-1002, params: {order_id: A-1002}}

change_status:
  title: Change a ticket's status
  description: Sets one ticket's status. Does not reply to the customer.
  use_when: The user asks to close, hold or reopen one named ticket.
  avoid_when: The user only asks what the status is.
  risk: high
  parameters:
    type: object
    properties:
      ticket_id: {type: string, title: Ticket number}
      status: {type: string, title: New status, enum: [open, on_hold, closed]}
    required: [ticket_id, status]
  approval:
    summary: Set ticket ${args.ticket_id} to ${args.status}
  action:
    http: {method: PATCH, path: "/tickets/{ticket_id}"}
  samples:
    - {user_input: Close ticket T-17, params: {ticket_id: T-17, status: closed}}
    - {user_input: Put T-18 on hold, params: {ticket_id: T-18, status: on_hold}}

send_message:
  title: Send a message
  description: Sends one short message to one colleague. Does not wait for an answer.
  use_when: The user asks to tell a named colleague something.
  avoid_when: The user only wants help with the wording.
  risk: high
  parameters:
    type: object
    properties:
      to: {type: string, title: Recipient}
      text: {type: string, title: Message}
    required: [to, text]
  approval:
    summary: "Tell ${args.to}: ${args.text}"
  action:
    http: {method: POST, path: /messages}
  samples:
    - {user_input: Tell lin that A-1001 is urgent, params: {to: lin, text: A-1001 is urgent}}
    - {user_input: Let zhao know the van is late, params: {to: zhao, text: The van is late}}

ask_model:
  title: Summarise a complaint
  description: Sums up a customer's complaint in one sentence. Sends nothing.
  use_when: The user gives a complaint and wants the gist.
  avoid_when: The user wants a reply to the customer.
  risk: low
  parameters:
    type: object
    properties:
      complaint: {type: string, title: Complaint}
    required: [complaint]
  returns:
    type: object
    properties:
      summary: {type: string, title: Summary}
    required: [summary]
  action:
    prompt:
      template: |-
        Sum up this complaint in one sentence, in its own language:

        ${args.complaint}
  samples:
    - {user_input: "Sum up: the lid was cracked", params: {complaint: the lid was cracked}}
    - {user_input: "In short? It came a week late", params: {complaint: It came a week late}}

workflow:
  title: Handle a late order
  description: Looks into one late order and tells the customer what happens next.
  use_when: The user asks to deal with one named order that is late.
  avoid_when: The user only asks where the order is.
  risk: low
  parameters:
    type: object
    properties:
      order_id: {type: string, title: Order number}
    required: [order_id]
  action:
    workflow: {}
  samples:
    - {user_input: Deal with the late order A-1001, params: {order_id: A-1001}}
    - {user_input: "A-1002 has not arrived, sort it out", params: {order_id: A-1002}}
