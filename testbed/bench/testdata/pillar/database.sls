database:
  shared_buffers: {{ grains.mem_total // 4 }}MB
