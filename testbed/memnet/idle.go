package memnet

import (
	"net"
	"time"
)

type idleConn struct {
	net.Conn
	limit time.Duration
	timer *time.Timer
}

// CloseWhenIdle has a connection end once no byte has passed for a while, as a load balancer does.
func CloseWhenIdle(conn net.Conn, limit time.Duration) net.Conn {
	return idleConn{conn, limit, time.AfterFunc(limit, func() { conn.Close() })}
}

func (c idleConn) Read(p []byte) (int, error) {
	defer c.timer.Reset(c.limit)
	return c.Conn.Read(p)
}

func (c idleConn) Write(p []byte) (int, error) {
	defer c.timer.Reset(c.limit)
	return c.Conn.Write(p)
}
