cache:
  megabytes: {{ grains.mem_total // 4 }}
firewall:
  private_ports: [11211]
