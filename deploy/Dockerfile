# From the root of a checkout: docker build -f deploy/Dockerfile -t lanescope .
# The image is for `serve`. It has neither Nsight Systems nor the switch vendor's library, which you mount at /opt/h3p.

FROM node:20-bookworm AS build
WORKDIR /opt/lanescope
COPY . .
ENV npm_config_nodedir=/usr/local
RUN npm ci --ignore-scripts \
  && npx node-gyp rebuild --jobs max \
  && npx tsc \
  && npm prune --omit=dev --ignore-scripts

FROM node:20-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends pci.ids \
  && rm -rf /var/lib/apt/lists/* \
  && ln -s /opt/lanescope/bin/run.js /usr/local/bin/lanescope
COPY --from=build /opt/lanescope /opt/lanescope
ENV LD_LIBRARY_PATH=/opt/h3p
# With NVIDIA's container runtime, these bring NVML and the GPUs in.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=utility
ENV LANESCOPE_LISTEN=:19400
EXPOSE 19400
ENTRYPOINT ["lanescope"]
CMD ["serve"]
