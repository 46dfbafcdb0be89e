// Reloading sends the same request, with any form that it carried.
document.getElementById("again").addEventListener("click", () => location.reload());
