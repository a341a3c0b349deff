FROM python:3.13-slim
RUN pip install --no-cache-dir pytest
WORKDIR /app
COPY data/ data/
