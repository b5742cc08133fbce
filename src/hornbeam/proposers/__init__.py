"""Both ends of the proposer protocol, and the proposers that we ship. A proposal is only ever checked."""
