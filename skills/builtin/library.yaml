# The skills that every instance has. Their samples and cases are made up, and model-labelled.
- kind: skill
  name: csv_cleaner
  title: Clean a table
  domain: data
  description: Cleans an uploaded CSV or Excel table into a new file.
  risk: low
  parameters:
    type: object
    properties:
      file: &file {type: string, title: File, pattern: "^file_[0-9a-z]{20}$"}
      rules:
        type: array
        title: Rules
        items: {type: string, enum: [dedupe, fillna, strip, standardize]}
        default: [dedupe, strip, standardize]
      fill_value: {type: string, title: Fill empty cells with, maxLength: 100, default: N/A}
      date_order: &date_order {type: string, title: Date order, enum: [day_first, month_first, year_first]}
      decimal_mark: &decimal_mark {type: string, title: Decimal mark, enum: [point, comma]}
      sheet: &sheet {type: string, title: Sheet}
      header_row: &header_row {type: integer, title: Heading row, minimum: 0}
      header_rows: &header_rows {type: integer, title: Rows of headings, minimum: 1, maximum: 5}
      leave_out: &leave_out {type: array, title: Leave out, items: {type: string, enum: [hidden, struck]}}
      encoding: &encoding {type: string, title: Encoding, maxLength: 40}
    required: [file]
  returns:
    type: object
    properties:
      file: *file
      cleaned_rows: {type: integer, title: Rows}
      removed_duplicates: {type: integer, title: Duplicates removed}
      preview: {type: array, title: Preview, items: {type: object}}
      notes: &notes {type: string, title: Notes}
    required: [file, cleaned_rows, removed_duplicates, preview, notes]
  errors: &file_errors
    file_not_found: There is no such file.
    unreadable_file: The file cannot be read.
    ambiguous: The file can be read in two ways.
  approval: {summary: Clean a table}
  action: {python: countersign.csv_cleaner}
  usage_notes: ${result.notes}
  samples:
    - {user_input: Clean up the table file_example0orders000000, params: {file: &orders file_example0orders000000}}
    - {user_input: 清洗表格 file_example0orders000000，只去重, params: {file: *orders, rules: [dedupe]}}
  cases:
    - {user_input: dedupe file_example0orders000000, params: {file: *orders, rules: "*"}, kind: shorthand}
    - {user_input: 帮我整理一下这张表, asks: true, kind: missing}
    - {user_input: Turn file_example0orders000000 into JSON, trigger: false}

- kind: skill
  name: convert_table
  title: Convert a table
  domain: data
  description: Converts an uploaded table among CSV, Excel and JSON.
  risk: low
  parameters:
    type: object
    properties:
      file: *file
      to: {type: string, title: Format, enum: [csv, xlsx, json]}
      sheet: *sheet
      header_row: *header_row
      header_rows: *header_rows
      leave_out: *leave_out
      encoding: *encoding
    required: [file, to]
  returns:
    type: object
    properties:
      file: *file
      rows: {type: integer, title: Rows}
      columns: {type: integer, title: Columns}
      notes: *notes
    required: [file, rows, columns, notes]
  errors: *file_errors
  approval: {summary: "Convert a table to ${args.to}"}
  action: {python: countersign.convert_table}
  usage_notes: ${result.notes}
  samples:
    - {user_input: Convert file_example0orders000000 to JSON, params: {file: *orders, to: json}}
    - {user_input: 把 file_example0orders000000 转成 Excel, params: {file: *orders, to: xlsx}}
  cases:
    - {user_input: file_example0orders000000 → xlsx, params: {file: *orders, to: xlsx}, kind: shorthand}
    - {user_input: Give me file_example0orders000000 in another format, asks: true, kind: ambiguous}
    - {user_input: 把 file_example0orders000000 里重复的行删掉, trigger: false}

- kind: skill
  name: markdown_to_pdf
  title: Make a PDF
  domain: data
  description: Makes a PDF from Markdown text or an uploaded Markdown file.
  risk: low
  parameters:
    type: object
    properties:
      markdown: {type: string, title: Markdown, maxLength: 100000}
      file: *file
      encoding: *encoding
      title: &title {type: string, title: Title, maxLength: 100}
  returns:
    type: object
    properties: {file: *file, pages: {type: integer, title: Pages}, notes: *notes}
    required: [file, pages, notes]
  errors: *file_errors
  approval: {summary: Make a PDF}
  action: {python: countersign.markdown_to_pdf}
  usage_notes: ${result.notes}
  samples:
    - user_input: "Make a PDF of this: # Hello"
      params: {markdown: "# Hello"}
    - {user_input: 把 file_example0contract0000 导出为 PDF, params: {file: &contract file_example0contract0000}}
  cases:
    - {user_input: pdf file_example0contract0000, params: {file: *contract}, kind: shorthand}
    - {user_input: 给我生成一个 PDF, asks: true, kind: missing}
    - {user_input: "What does the document file_example0contract0000 say?", trigger: false}

- kind: skill
  name: extract_fields
  title: Extract fields
  domain: data
  description: Picks contacts, or other named fields, out of free text.
  risk: low
  parameters:
    type: object
    properties:
      text: &text {type: string, title: Text, maxLength: 50000}
      file: *file
      encoding: *encoding
      fields:
        type: array
        title: Fields
        items: {type: string, minLength: 1, maxLength: 50}
        minItems: 1
        maxItems: 20
        default: [name, phone, email]
  returns:
    type: object
    properties:
      records: {type: array, title: Records, items: {type: object}}
      count: {type: integer, title: Count}
      notes: *notes
    required: [records, count, notes]
  errors: *file_errors
  approval: {summary: Extract fields}
  action: {python: countersign.extract_fields}
  usage_notes: ${result.notes}
  samples:
    - user_input: "Extract the contacts: Sales, sales@example.com"
      params: {text: "Sales, sales@example.com"}
    - {user_input: 提取联系方式：客服 help@example.com, params: {text: 客服 help@example.com}}
  cases:
    - {user_input: 从 file_example0contract0000 提取甲方和乙方, params: {file: *contract, fields: "*"}}
    - {user_input: Pull out the phone numbers, asks: true, kind: missing}
    - {user_input: Send an email to help@example.com, trigger: false}

- kind: skill
  name: read_document
  title: Read a document
  domain: documents
  description: Gives the text of an uploaded text, Word or PDF file.
  risk: low
  parameters: {type: object, properties: {file: *file, encoding: *encoding}, required: [file]}
  returns:
    type: object
    properties:
      name: {type: string, title: File name}
      text: {type: string, title: Text}
      characters: {type: integer, title: Characters}
      notes: *notes
    required: [name, text, characters, notes]
  errors: *file_errors
  approval: {summary: Read a document}
  action: {python: countersign.read_document}
  usage_notes: ${result.notes}
  samples:
    - {user_input: Read file_example0contract0000, params: {file: *contract}}
    - {user_input: 打开文档 file_example0contract0000, params: {file: *contract}}
  cases:
    - {user_input: file_example0contract0000 写了啥, params: {file: *contract}, kind: shorthand}
    - {user_input: Read me the document, asks: true, kind: missing}
    - {user_input: Convert file_example0orders000000 to Excel, trigger: false}

- kind: skill
  name: review_contract
  title: Review a contract
  domain: documents
  description: Finds a contract's key clauses and risks, in text or an uploaded file.
  risk: low
  parameters:
    type: object
    properties:
      text: {type: string, title: Text, maxLength: 200000}
      file: *file
      encoding: *encoding
      party: {type: string, title: Our side, maxLength: 100}
  returns:
    type: object
    properties:
      clauses:
        type: array
        title: Clauses
        items:
          type: object
          properties:
            kind: &kind
              type: string
              title: Clause
              enum: [parties, term, payment, termination, liability, confidentiality, disputes, other]
            quote: {type: string, title: Quote}
            summary: {type: string, title: Summary}
      risks:
        type: array
        title: Risks
        items:
          type: object
          properties:
            severity: {type: string, title: Severity, enum: [high, medium, low]}
            quote: {type: string, title: Quote}
            why: {type: string, title: Why}
      high_risks: {type: integer, title: High risks}
      not_found: {type: array, title: Clauses not found, items: *kind}
      notes: *notes
    required: [clauses, risks, high_risks, not_found, notes]
  errors: *file_errors
  approval: {summary: Review a contract}
  action: {python: countersign.review_contract}
  usage_notes: ${result.notes}
  samples:
    - {user_input: Review the contract file_example0contract0000, params: {file: *contract}}
    - {user_input: 我们是甲方，审查合同 file_example0contract0000, params: {file: *contract, party: 甲方}}
  cases:
    - {user_input: file_example0contract0000 这合同有坑吗, params: {file: *contract}, kind: shorthand}
    - {user_input: "Is this agreement safe to sign?", asks: true, kind: missing}
    - {user_input: 把合同 file_example0contract0000 转成 PDF, trigger: false}

- kind: skill
  name: write_weekly_report
  title: Write a weekly report
  domain: documents
  description: Writes a weekly report, with totals, from an uploaded table.
  risk: low
  parameters:
    type: object
    properties:
      file: *file
      week_ending: {type: string, title: Last day, format: date, description: Omit for the latest.}
      title: *title
      date_column: {type: string, title: Column of dates}
      skip_rows: {type: array, title: Rows to leave out, items: {type: integer, minimum: 0}}
      date_order: *date_order
      decimal_mark: *decimal_mark
      sheet: *sheet
      header_row: *header_row
      header_rows: *header_rows
      leave_out: *leave_out
      encoding: *encoding
    required: [file]
  returns:
    type: object
    properties:
      markdown: {type: string, title: Markdown}
      summary: {type: string, title: Summary}
      rows: {type: integer, title: Rows}
      totals: {type: object, title: Totals}
      notes: *notes
    required: [markdown, summary, rows, totals, notes]
  errors: *file_errors
  approval: {summary: Write a weekly report}
  action: {python: countersign.write_weekly_report}
  usage_notes: ${result.notes}
  samples:
    - {user_input: Write the weekly report from file_example0orders000000, params: {file: *orders}}
    - {user_input: 根据 file_example0orders000000 写周报, params: {file: *orders}}
  cases:
    - user_input: 周报 file_example0orders000000 截至 2026-01-11
      params: {file: *orders, week_ending: "2026-01-11"}
      kind: shorthand
    - {user_input: 帮我写这周的周报, asks: true, kind: missing}
    - {user_input: Tidy up the dates in file_example0orders000000, trigger: false}

- kind: skill
  name: write_minutes
  title: Write minutes
  domain: documents
  description: Turns a meeting's notes into minutes with decisions and actions.
  risk: low
  parameters: {type: object, properties: {text: *text, file: *file, encoding: *encoding, title: *title}}
  returns:
    type: object
    properties:
      markdown: {type: string, title: Markdown}
      decisions: {type: array, title: Decisions, items: {type: string}}
      actions:
        type: array
        title: Action items
        items:
          type: object
          properties:
            task: {type: string, title: Task}
            owner: {type: string, title: Owner}
            due: {type: string, title: Due}
      notes: *notes
    required: [markdown, decisions, actions, notes]
  errors: *file_errors
  approval: {summary: Write minutes}
  action: {python: countersign.write_minutes}
  usage_notes: ${result.notes}
  samples:
    - user_input: "Write minutes: agreed to ship on Friday"
      params: {text: agreed to ship on Friday}
    - {user_input: 整理会议纪要：决定周五上线, params: {text: 决定周五上线}}
  cases:
    - {user_input: 纪要：仓库下周盘点，运营负责, params: {text: "*"}, kind: shorthand}
    - {user_input: Write up this morning's meeting, asks: true, kind: missing}
    - {user_input: Book a meeting for Friday, trigger: false}

- kind: skill
  name: search_knowledge
  title: Search the knowledge base
  domain: knowledge
  description: Finds passages in the company's own documents, such as policies.
  risk: low
  parameters:
    type: object
    properties:
      query: {type: string, title: Query, minLength: 1, maxLength: 2000}
      base: {type: string, title: Knowledge base, maxLength: 64, description: Omit for all.}
      limit: {type: integer, title: Passages, minimum: 1, maximum: 10, default: 5}
    required: [query]
  returns:
    type: object
    properties:
      count: {type: integer, title: Count}
      ids: {type: array, title: Passage ids, items: {type: string}}
      passages:
        type: array
        title: Passages found
        items:
          type: object
          properties:
            id: &passage_id {type: string, title: Passage id}
            source: &source {type: string, title: Source}
            text: {type: string, title: Text}
      notes: *notes
    required: [count, ids, passages, notes]
  errors: {no_such_base: There is no such knowledge base.}
  approval: {summary: "Search for ${args.query}"}
  action: {python: countersign.search_knowledge}
  usage_notes: ${result.notes}
  samples:
    - {user_input: Search the handbook for holidays, params: {query: holidays}}
    - {user_input: 在知识库里搜报销标准, params: {query: 报销标准}}
  cases:
    - {user_input: "What is our policy on working from home?", params: {query: "*"}}
    - {user_input: 差旅 制度, params: {query: "*"}, kind: shorthand}
    - {user_input: "What is 12 times 12?", trigger: false}

- kind: skill
  name: answer_from_knowledge
  title: Answer with citations
  domain: knowledge
  description: Answers a question, with citations, from the ids that search_knowledge gave.
  risk: low
  parameters:
    type: object
    properties:
      question: {type: string, title: Question, minLength: 1, maxLength: 2000}
      passages: {type: array, title: Passage ids, maxItems: 10, items: {type: string, pattern: "^psg_[0-9a-z]+$"}}
    required: [question, passages]
  returns:
    type: object
    properties:
      answered: {type: boolean, title: Answered}
      answer: {type: string, title: Answer}
      citations:
        type: array
        title: Citations
        items:
          type: object
          properties:
            number: {type: integer, title: Citation number}
            id: *passage_id
            source: *source
            text: {type: string, title: Text}
      notes: *notes
    required: [answered, answer, citations, notes]
  approval: {summary: "Answer ${args.question}"}
  action: {python: countersign.answer_from_knowledge}
  usage_notes: ${result.notes}
  samples:
    - {user_input: "From passage psg_1, who approves leave?", params: {question: "who approves leave?", passages: [psg_1]}}
    - {user_input: 根据段落 psg_2 回答：报销上限是多少, params: {question: 报销上限是多少, passages: [psg_2]}}
  cases:
    - {user_input: "psg_1 psg_2: 年假几天？给出处", params: {passages: [psg_1, psg_2]}, kind: shorthand}
    - user_input: Answer that, with citations
      history:
        - {role: user, content: Search the handbook for sick leave}
        - {role: assistant, content: I found the passage psg_7.}
      params: {passages: [psg_7]}
    - {user_input: Write minutes of today's meeting, trigger: false}
