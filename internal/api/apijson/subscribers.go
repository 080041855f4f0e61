package apijson

import "time"

// Subscriber is an address that follows the status page.
type Subscriber struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	// Components has the names of those chosen. It is empty for all.
	Components []string  `json:"components"`
	Since      time.Time `json:"since"`
	// State is active or set_aside. Refusal is the relay's answer for the second.
	State   string `json:"state"`
	Refusal string `json:"refusal,omitempty"`
}

// SubscriberList is a page of subscribers, newest first.
type SubscriberList struct {
	Subscribers []Subscriber `json:"subscribers"`
	NextCursor  string       `json:"next_cursor,omitempty"`
}

// Subscriptions counts the subscribers, and says how their mail is doing.
type Subscriptions struct {
	Active      int `json:"active"`
	SetAside    int `json:"set_aside"`
	Unconfirmed int `json:"unconfirmed"`
	// Waiting counts the addresses with mail to come. Problem and StuckSince are set while the relay takes none.
	Waiting    int       `json:"waiting"`
	Problem    string    `json:"problem,omitempty"`
	StuckSince time.Time `json:"stuck_since,omitzero"`
}
