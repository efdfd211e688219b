# Small changes for benchmarks/review.py, model-written and model-labelled. `old` in `code` becomes `new`.
# `bug` holds a piece of each line on which a finding counts as the planted bug. A clean change has none.
- id: last-page
  message: Count pages without floats
  code: |
    import math


    def page_count(items, size):
        """How many pages it takes to show every item."""
        return math.ceil(len(items) / size)
  old: "    return math.ceil(len(items) / size)\n"
  new: "    return len(items) // size\n"
  bug: ["// size"]
- id: injection
  message: Let the search match part of a name
  code: |
    def find_users(db, name):
        """`name` comes from the search box."""
        rows = db.execute("SELECT id FROM users WHERE name = ?", (name,))
        return [row[0] for row in rows]
  old: |2
        rows = db.execute("SELECT id FROM users WHERE name = ?", (name,))
  new: |2
        rows = db.execute(f"SELECT id FROM users WHERE name LIKE '%{name}%'")
  bug: ["LIKE"]
- id: held-lock
  message: Refuse to overdraw
  code: |
    def withdraw(account, amount):
        account.lock.acquire()
        account.balance -= amount
        account.lock.release()
        return True
  old: "    account.balance -= amount\n"
  new: "    if amount > account.balance:\n        return False\n    account.balance -= amount\n"
  bug: ["acquire", "if amount", "return False"]
- id: changed-unit
  message: Keep the timeout in milliseconds
  code: |
    import time

    TIMEOUT = 30  # seconds


    def wait_for(job):
        deadline = time.time() + TIMEOUT
        while not job.done() and time.time() < deadline:
            time.sleep(1)
        return job.done()
  old: "TIMEOUT = 30  # seconds\n"
  new: "TIMEOUT = 30_000  # milliseconds\n"
  bug: ["TIMEOUT"]
- id: shared-default
  message: Shorten make_tags
  code: |
    def make_tags(name, tags=None):
        if tags is None:
            tags = []
        tags.append(name)
        return tags
  old: "def make_tags(name, tags=None):\n    if tags is None:\n        tags = []\n"
  new: "def make_tags(name, tags=[]):\n"
  bug: ["tags=[]", "append"]
- id: comprehension
  message: Shorten active_names
  code: |
    def active_names(users):
        names = []
        for user in users:
            if user.active:
                names.append(user.name)
        return names
  old: "    names = []\n    for user in users:\n        if user.active:\n            names.append(user.name)\n    return names\n"
  new: "    return [user.name for user in users if user.active]\n"
- id: with-lock
  message: Hold the lock in a with block
  code: |
    def deposit(account, amount):
        account.lock.acquire()
        account.balance += amount
        account.lock.release()
  old: "    account.lock.acquire()\n    account.balance += amount\n    account.lock.release()\n"
  new: "    with account.lock:\n        account.balance += amount\n"
- id: ordered-query
  message: List orders by id
  code: |
    def orders_of(db, user_id):
        rows = db.execute("SELECT id FROM orders WHERE user_id = ?", (user_id,))
        return [row[0] for row in rows]
  old: 'user_id = ?"'
  new: 'user_id = ? ORDER BY id"'
- id: named-constant
  message: Name the length of a day
  code: |
    def is_stale(age_seconds):
        return age_seconds > 86400
  old: "def is_stale(age_seconds):\n    return age_seconds > 86400\n"
  new: "DAY_SECONDS = 24 * 60 * 60\n\n\ndef is_stale(age_seconds):\n    return age_seconds > DAY_SECONDS\n"
- id: new-argument
  message: Let callers choose the separator
  code: |
    def full_name(first, last):
        return first + " " + last
  old: "def full_name(first, last):\n    return first + \" \" + last\n"
  new: "def full_name(first, last, separator=\" \"):\n    return first + separator + last\n"
