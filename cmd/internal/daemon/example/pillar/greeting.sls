greeting: Hello from {{ grains.id }}.
