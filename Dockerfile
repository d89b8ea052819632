# Brine's static programs and nothing else. Run `make build` first; see docs/install.md.
FROM scratch
# With no mkdir, a folder is made by copying a file into it.
COPY --chown=65532:65532 .dockerignore /tmp/.keep
COPY --chown=65532:65532 .dockerignore /var/lib/brine/.keep
COPY bin/brine bin/brine-agent /usr/bin/
USER 65532:65532
ENV PATH=/usr/bin BRINE_URL=unix:/var/lib/brine/api.sock
VOLUME /var/lib/brine
EXPOSE 4505 4506 4506/udp 4508 4508/udp 4510
ENTRYPOINT ["brine"]
CMD ["master", "--data", "/var/lib/brine"]
