version: 1
name: revise
description: One seat drafts a Markdown document, two critique it, and the first revises it.

personas:
  writer: {mission: Write what the reader needs and nothing more., grounded_in: [execution]}
  expert: {mission: Find what is wrong or missing.}
  newcomer: {mission: Find what a first-time reader would not understand.}

rounds:
  - id: draft
    speakers: [writer]
    words: 400
    style: Markdown that is the document itself, with a title and headings
    objective: Write the document that the topic asks for.
  - id: critique
    except: [writer]
    words: 150
    style: a numbered list, each item quoting the words to change
    objective: Name the changes that would improve the draft most.
  - id: revision
    speakers: [writer]
    words: 400
    style: Markdown that is the document itself, with no remarks about the changes
    objective: Write the whole document again. Make each change that you agree with.

output: {answer: [draft, revision]}
