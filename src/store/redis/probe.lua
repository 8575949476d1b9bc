-- Tries every command that the other scripts use, on keys of its own.
--
-- KEYS   two keys in one partition, which it leaves absent
-- ARGV   anything, to try the commands for packed rows too
-- Reply  the name and the error of each thing that the server lacks
-- luacheck: read globals redis struct KEYS ARGV

local a, b = KEYS[1], KEYS[2]
local lacking, seen = {}, {}

local function lacks(name, why)
  if not seen[name] then lacking[#lacking + 1] = { name, why } end
  seen[name] = true
end

local function try(name, ...)
  local reply = redis.pcall(name, ...)
  if type(reply) == 'table' and reply.err then lacks(name, reply.err) end
end

local packs, why = pcall(function() return struct.unpack('>I6', struct.pack('>I6', 1)) end)
if not packs then lacks("Lua's struct library", tostring(why)) end

-- Some servers refuse a write that follows TIME, so it comes first.
try('TIME')
try('SET', a, '1', 'PX', 1000)
try('INCRBY', a, 1)
try('DECRBY', a, 1)
try('GET', a)
try('MGET', a, b)
try('STRLEN', a)
try('PERSIST', a)
try('PEXPIRE', a, 1000)
try('RENAME', a, b)
try('EXISTS', a, b)
try('UNLINK', a, b)
try('DEL', a, b)
try('ZADD', a, 1, 'member')
try('ZCARD', a)
try('ZCOUNT', a, '-inf', 1)
try('ZRANGE', a, 0, 0, 'WITHSCORES')
try('ZREM', a, 'member')
if ARGV[1] then
  local hashes, reason = pcall(redis.sha1hex, '')
  if not hashes then lacks('redis.sha1hex', tostring(reason)) end
  try('HSET', a, 'field', 'entry')
  try('HGET', a, 'field')
  try('HLEN', a)
  try('HGETALL', a)
  try('HDEL', a, 'field')
end
try('SADD', b, 'member')
try('SMEMBERS', b)
try('DEL', a, b)
try('UNLINK', a, b)
return lacking
