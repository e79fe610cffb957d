-- The server's commands, which ask for what they lack.
local server = require('warpsmith.server')

local M = {}

---@class warpsmith.CommandResult
---@field ok boolean
---@field message string
---@field text string What Show Assembly made
---@field needs? 'arch'|'cubin'|'output'|'trust'

---@param client vim.lsp.Client
---@param done fun(arch: string)
---@param language string? By default that of the current buffer
function M.pick_arch(client, done, language)
  server.request(client, 'warpsmith/architectures', { language = language or vim.bo.filetype }, function(architectures)
    vim.ui.select(architectures, {
      prompt = 'Architecture',
      format_item = function(arch)
        return ('%-7s %s'):format(arch.name, arch.family)
      end,
    }, function(arch)
      if arch then
        done(arch.name)
      end
    end)
  end)
end

--- Relative to the working folder, as in every other command of Neovim.
---@param path string?
---@return string?
function M.absolute(path)
  return path and vim.fn.fnamemodify(path, ':p')
end

---@param client vim.lsp.Client
---@param what string
---@param language string?
---@param done fun(answer: any)
local function ask(client, what, language, done)
  if what == 'arch' then
    M.pick_arch(client, done, language)
  elseif what == 'trust' then
    if server.ask_for_trust(client) then
      done(true)
    end
  else
    local prompt = what == 'cubin' and 'Binary to insert into: ' or 'File to write: '
    vim.ui.input({ prompt = prompt, completion = 'file' }, function(path)
      if path and path ~= '' then
        done(M.absolute(path))
      end
    end)
  end
end

--- Runs a server command, and asks for whatever it lacks.
---@param client vim.lsp.Client
---@param command string
---@param argument table<string, any>
---@param done fun(message: string, result: warpsmith.CommandResult)
function M.send(client, command, argument, done)
  local send ---@type fun()
  ---@param what string
  local function complete(what)
    ask(client, what, argument.language, function(answer)
      argument[what] = answer
      send()
    end)
  end
  function send()
    local params = { command = 'warpsmith.' .. command, arguments = { argument } }
    ---@param result warpsmith.CommandResult
    server.request(client, 'workspace/executeCommand', params, function(result)
      if result.ok then
        done(result.message, result)
      elseif result.needs == 'output' and not argument.output and argument.language ~= 'amdgpu' then
        -- Where Assemble would replace a binary, putting the kernel into that binary is what most people mean.
        local choices = { 'Insert into the binary', 'Assemble into another file' }
        vim.ui.select(choices, { prompt = result.message }, function(_, number)
          if number == 1 then
            command = 'insert'
            send()
          elseif number == 2 then
            complete('output')
          end
        end)
      elseif result.needs and not argument[result.needs] then
        complete(result.needs)
      else
        server.complain(result.message)
      end
    end)
  end
  send()
end

--- The same on the current buffer, with its result reported.
---@param command 'assemble'|'insert'|'run'
---@param argument table<string, any>
function M.execute(command, argument)
  argument.uri, argument.language = vim.uri_from_bufnr(0), vim.bo.filetype
  M.send(server.for_source(), command, argument, function(message)
    vim.notify(message)
  end)
end

return M
