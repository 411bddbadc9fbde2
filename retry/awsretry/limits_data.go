package awsretry

import "strings"

// Data is throttled by the S3 bucket, table or stream that holds it. So its
// groups are kept for each of those, and lie in no wider bucket through which a
// hot one could slow the rest. They have no guess: capacity grows with prefixes,
// partitions and shards, which a request does not show.
//
// Actions that manage the resource get the zero group. Each then has a bucket for
// the resource, inside one for the action, which suits a limit on either.

// s3Group returns the group of an action on objects.
//
// Source: Amazon S3 User Guide, "Best practices design patterns: optimizing Amazon
// S3 performance".
func s3Group(action string) group {
	switch {
	case strings.Contains(action, "Bucket") || strings.HasSuffix(action, "PublicAccessBlock") || action == "CreateSession":
		return group{}
	case isRead(action):
		return group{name: reads}
	default:
		return group{name: writes}
	}
}

// dynamoDBGroup returns the kind of capacity that an action on items uses.
func dynamoDBGroup(action string) group {
	switch action {
	case "GetItem", "BatchGetItem", "TransactGetItems", "Query", "Scan":
		return group{name: reads}
	case "PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem", "TransactWriteItems":
		return group{name: writes}
	}
	return group{}
}

// kinesisGroup returns the group of an action on records or shards.
//
// Source: the actions' pages in the Kinesis Data Streams API Reference.
func kinesisGroup(action string) group {
	switch action {
	case "PutRecord", "PutRecords":
		return group{name: writes}
	case "GetRecords", "GetShardIterator", "ListShards", "SubscribeToShard":
		return group{name: action}
	}
	return group{}
}
