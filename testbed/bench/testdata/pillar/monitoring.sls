monitoring:
  labels:
    instance: {{ grains.id }}
    roles: {{ salt['grains.get']('roles', []) | sort | join('+') }}
  alerts:
    load: {{ grains.num_cpus * 1.5 }}
    free_memory: {{ (grains.mem_total * 0.1) | int }}
