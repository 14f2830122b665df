# Five pretend objects that take their time, to watch an apply. It needs no init
# and no account, and takes seven seconds.
#
#   loam apply -timings

resource "terraform_data" "network" {
  provisioner "local-exec" {
    command = "sleep 1"
  }
}

resource "terraform_data" "database" {
  provisioner "local-exec" {
    command = "echo restoring a snapshot; sleep 5"
  }
}

# The servers take turns, and each counts as ready after three polls.

resource "terraform_data" "server" {
  for_each = toset(["api", "web"])
  input    = terraform_data.network.id

  lifecycle {
    lock {
      key = "subnet"
    }
    wait {
      consecutive = 3
      interval    = "1500ms"
    }
  }
}

resource "terraform_data" "dns" {
  depends_on = [terraform_data.database, terraform_data.server]
}
