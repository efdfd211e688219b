models:
  default: {id: "openai:m", base_url: "https://example.com/v1"}
allow_hosts: [example.com]
