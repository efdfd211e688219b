version: 1
models:
  default: small
  small: {id: "openai:small", price: {input: 1, output: 2}, concurrency: 1}
  large: {id: "openai:large", price: {input: 10, output: 20}, concurrency: 1}
  office:
    id: openai:our-model
    base_url: https://llm.example.com/v1
    api_key_env: OFFICE_API_KEY
    price: {input: 0.5, output: 2}
language: French
budget: {max_usd: 50}
allow_hosts: [llm.example.com]
env_file: ~/keys.env
mcp_servers:
  wiki: {command: wiki-server, args: [--read-only]}
