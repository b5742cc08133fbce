"""The typed program form that every frontend produces, with its printer and its interpreter."""
