# Sourced by .ci/run. Starts a throwaway server from Debian's packages in the folder $1, on loopback,
# and sets FACENIS_TEST_POSTGRESQL.
start_postgresql() {
  postgresql_home=$1
  postgresql_bin=$(dirname "$(find /usr/lib/postgresql -name initdb | sort -V | tail -1)")
  local port password=ci-$RANDOM-$RANDOM
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  echo "$password" >"$postgresql_home/password"
  if [ "$(id -u)" = 0 ]; then chown -R postgres "$postgresql_home"; fi
  as_postgresql initdb --pgdata data --username facenis --pwfile password --auth scram-sha-256 \
    --encoding UTF8 --no-sync
  as_postgresql pg_ctl start --pgdata data --log log --wait \
    --options "-h 127.0.0.1 -p $port -k '' -c fsync=off"
  export FACENIS_TEST_POSTGRESQL="postgresql://facenis:$password@127.0.0.1:$port/postgres"
}

stop_postgresql() {
  as_postgresql pg_ctl stop --pgdata data --mode immediate
}

# The server refuses to run as root.
as_postgresql() {
  local become=()
  if [ "$(id -u)" = 0 ]; then become=(runuser -u postgres --); fi
  (cd "$postgresql_home" && "${become[@]}" "$postgresql_bin/$1" "${@:2}" >/dev/null)
}
