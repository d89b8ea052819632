{{ grains.os }}: {{ extra | default(0) }}
