# From the folder that holds the archive: docker build -f deploy/Dockerfile -t lanescope build/packages
# The image is for `serve`. It has neither Nsight Systems nor the switch vendor's library, which you mount at /opt/h3p.

ARG BASE=debian:12-slim

FROM ${BASE} AS unpacked
# arm64 takes --build-arg ARCH=arm64 and --platform linux/arm64.
ARG ARCH=x64
ADD lanescope-*-linux-${ARCH}.tar.gz /unpacked/
# This fails if the folder holds more than one version.
RUN mv -T /unpacked/lanescope-* /opt/lanescope

FROM ${BASE}
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates pci.ids \
  && rm -rf /var/lib/apt/lists/* \
  && ln -s /opt/lanescope/bin/lanescope /usr/local/bin/lanescope
COPY --from=unpacked /opt/lanescope /opt/lanescope
ENV LD_LIBRARY_PATH=/opt/h3p
# With NVIDIA's container runtime, these bring NVML and the GPUs in.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=utility
ENV LANESCOPE_LISTEN=:19400
EXPOSE 19400
ENTRYPOINT ["lanescope"]
CMD ["serve"]
