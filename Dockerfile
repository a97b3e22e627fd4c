FROM python:3.14-slim
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[postgres]' \
    && useradd --create-home --home-dir /data askwell
USER askwell
WORKDIR /data
# The database and the downloaded encoders both live under this home.
VOLUME /data
ENTRYPOINT ["askwell"]
CMD ["serve"]
