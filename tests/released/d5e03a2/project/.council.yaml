version: 1
language: English
budget: {max_usd: 20, max_calls: 40}
