package chromium

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// patience is how long a sound browser may take over something that no page has a part in.
const patience = 5 * time.Second

// connection carries the DevTools protocol. chromedp's own Browser would mirror every page's DOM in memory.
type connection struct {
	pipe      *chromedp.PipeConn
	toBrowser *os.File
	lost      chan struct{}

	mu      sync.Mutex
	lastID  int64
	waiting map[int64]chan *cdproto.Message
	// onEvent is called by the reader, so it must not wait for a reply.
	onEvent func(*cdproto.Message)
}

func connect(fromBrowser, toBrowser *os.File) *connection {
	c := &connection{
		pipe:      chromedp.NewPipeConn(fromBrowser, toBrowser),
		toBrowser: toBrowser,
		lost:      make(chan struct{}),
		waiting:   map[int64]chan *cdproto.Message{},
	}
	go c.read()
	return c
}

func (c *connection) read() {
	defer close(c.lost)
	for {
		message := &cdproto.Message{}
		if c.pipe.Read(context.Background(), message) != nil {
			return
		}
		c.mu.Lock()
		reply, onEvent := c.waiting[message.ID], c.onEvent
		delete(c.waiting, message.ID)
		c.mu.Unlock()
		if reply != nil {
			reply <- message
		} else if message.Method != "" && onEvent != nil {
			onEvent(message)
		}
	}
}

func (c *connection) close() {
	_ = c.pipe.Close() // nothing is left to say
	<-c.lost
}

func (c *connection) isLost() bool {
	select {
	case <-c.lost:
		return true
	default:
		return false
	}
}

func (c *connection) listen(onEvent func(*cdproto.Message)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onEvent = onEvent
}

// session addresses a tab, or without an id the browser itself.
type session struct {
	*connection
	id target.SessionID
}

func (c *connection) root() session { return session{connection: c} }

// post sends a command. Its reply goes to the channel, if there is one, until forget is called.
func post[P, R any](s session, command cdp.Command[P, R], params P, reply chan *cdproto.Message) (forget func(), err error) {
	encoded, err := jsonv2.Marshal(params, chromedp.DefaultMarshalOptions)
	s.mu.Lock()
	s.lastID++
	id := s.lastID
	if reply != nil {
		s.waiting[id] = reply
	}
	s.mu.Unlock()
	if err == nil {
		_ = s.toBrowser.SetWriteDeadline(time.Now().Add(patience)) // the write reports a pipe that is closed
		message := &cdproto.Message{ID: id, SessionID: s.id, Method: cdproto.MethodType(command.Method), Params: encoded}
		if s.pipe.Write(context.Background(), message) != nil {
			err = errCrashed
		}
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiting, id)
	}, err
}

// call sends a command, and waits for its result.
func call[P, R any](ctx context.Context, s session, command cdp.Command[P, R], params P) (result R, err error) {
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	reply := make(chan *cdproto.Message, 1)
	forget, err := post(s, command, params, reply)
	defer forget()
	if err != nil {
		return result, err
	}
	select {
	case message := <-reply:
		if message.Error != nil {
			return result, message.Error
		}
		err = jsonv2.Unmarshal(message.Result, &result, chromedp.DefaultUnmarshalOptions)
		return result, err
	case <-s.lost:
		return result, errCrashed
	case <-ctx.Done():
		return result, ctx.Err()
	}
}

// do is call for a command whose result is of no use.
func do[P, R any](ctx context.Context, s session, command cdp.Command[P, R], params P) error {
	_, err := call(ctx, s, command, params)
	return err
}

// eventOf returns the parameters of a message, if it is this event.
func eventOf[E any](message *cdproto.Message, event cdp.Event[E]) (params E, isIt bool) {
	if string(message.Method) != event.Method {
		return params, false
	}
	err := jsonv2.Unmarshal(message.Params, &params, chromedp.DefaultUnmarshalOptions)
	return params, err == nil
}
